"""Makes a page of each notebook, from its saved outputs. Nothing is run."""

import base64
import html
import json
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in sorted(Path(config.docs_dir).parent.glob("notebooks/*.ipynb")):
        pictures: dict[str, bytes] = {}
        files.append(File.generated(config, f"notebooks/{path.stem}.md", content=page_of(path, pictures)))
        files.append(File.generated(config, f"notebooks/{path.name}", abs_src_path=str(path)))
        for name, picture in pictures.items():
            files.append(File.generated(config, f"notebooks/{name}", content=picture))
    return files


def page_of(path: Path, pictures: dict[str, bytes]) -> str:
    """The notebook as Markdown. Its pictures are added to `pictures`, under the names that the page gives them."""
    parts = []
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        source = "".join(cell["source"])
        parts.append(f"````python\n{source}\n````" if cell["cell_type"] == "code" else source)
        parts += [shown(output, path, pictures) for output in cell.get("outputs", ())]
    parts.append(f'<a href="{path.name}" download>Download this notebook</a>')
    return "\n\n".join(parts)


def shown(output: dict[str, Any], path: Path, pictures: dict[str, bytes]) -> str:
    if output["output_type"] == "error":
        raise PluginError(f"{path.name} was saved with an error: {output['ename']}. Mend it, and run `make notebooks`.")
    forms = output["data"] if "data" in output else {"text/plain": output["text"]}
    if "image/png" in forms:
        number = len(pictures) + 1
        name = f"{path.stem}-{number}.png"
        pictures[name] = base64.b64decode("".join(forms["image/png"]))
        return f"![Plot {number} of this notebook]({name})"
    if "text/html" in forms:
        return f'<div class="output">{"".join(forms["text/html"])}</div>'
    if not forms:  # It showed the progress.
        return ""
    return f'<pre class="output">{html.escape("".join(forms["text/plain"]).rstrip())}</pre>'

"""MkDocs hooks that bring the files outside docs/ into the site, so that links work there as in the repository."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add what lies outside docs/, beside its pages."""
    outside = ["README.md", "CHANGELOG.md", "CITATION.cff", "notebooks/README.md", "notebooks/*.ipynb"]
    for pattern in outside:
        for path in sorted(ROOT.glob(pattern)):
            files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """In the site, the repository's root and docs/ are one folder."""
    if page.file.src_uri in ("README.md", "CHANGELOG.md"):
        return markdown.replace("](docs/", "](")
    if "/" not in page.file.src_uri:
        return markdown.replace("](../", "](")
    return markdown

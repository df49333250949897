"""Brings the files outside docs/ into the site, so that links work there as in the repository."""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

OUTSIDE = ("README.md", "CHANGELOG.md", "CITATION.cff", "notebooks/README.md")
LINK_TARGET = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root = Path(config.docs_dir).parent
    for name in OUTSIDE:
        files.append(File.generated(config, name, abs_src_path=str(root / name)))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    """In the site, the repository's root and docs/ are one folder, and a notebook is a page."""
    root, folder_in_site = Path(config.docs_dir).parent, posixpath.dirname(page.file.src_uri)
    folder = folder_in_site if page.file.generated_by else posixpath.join("docs", folder_in_site)

    def in_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(folder, link[0]))
        if not (root / target).exists():  # It is code, or a broken link that MkDocs will report.
            return link[0]
        target = re.sub(r"\.ipynb$", ".md", target.removeprefix("docs/"))
        return posixpath.relpath(target, folder_in_site or ".")

    return LINK_TARGET.sub(in_site, markdown)

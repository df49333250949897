site_name: cbai_opt
site_dir: build/site
use_directory_urls: false  # So that the site also opens from disk.
exclude_docs: |
  hooks.py
  __pycache__/
hooks: [docs/hooks.py]

nav:
  - README.md
  - Guides:
      - ab-test.md
      - experiments.md
      - logs.md
      - evaluations.md
      - choosing.md
      - glossary.md
      - questions.md
      - models.md
      - simulation.md
      - research.md
      - your-paper.md
      - notebooks/README.md
  - Reference:
      - command-line.md
      - files.md
      - limits.md
      - Python API:
          - api.md
          - api/problems.md
          - api/deciding.md
          - api/solving.md
          - api/exploring.md
  - Proofs and figures:
      - mathematics.md
      - stopping.md
      - papers.md
      - measurements.md
      - performance.md
  - CHANGELOG.md
  - extending.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.indexes, content.code.copy]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]

markdown_extensions:
  - tables
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # As on GitHub.
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:  # GitHub typesets the same blocks.
        - name: math
          class: arithmatex
          format: !!python/object/apply:pymdownx.arithmatex.arithmatex_fenced_format {kwds: {mode: generic}}

# The reader's browser fetches this. The build needs no network.
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js

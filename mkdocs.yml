site_name: cbai_opt
site_dir: build/site
use_directory_urls: false  # So that the site also opens from disk.
exclude_docs: |
  hooks/
hooks:
  - docs/hooks/outside.py
  - docs/hooks/notebooks.py
  - docs/hooks/table_options.py
  - docs/hooks/formulas.py
  - docs/hooks/tables.py
extra_css: [site.css]

nav:
  - README.md
  - Guides:
      - ab-test.md
      - experiments.md
      - evaluations.md
      - simulators.md
      - harnesses.md
      - tables.md
      - readings.md
      - modelling.md
      - gallery.md
      - questions.md
      - models.md
      - simulation.md
      - research.md
      - your-paper.md
  - Notebooks:
      - notebooks/README.md
      - notebooks/1-first-characteristic-time.md
      - notebooks/2-hardness.md
      - notebooks/3-validating-a-closed-form.md
      - notebooks/4-dependence.md
      - notebooks/5-linear-structure.md
      - notebooks/6-track-and-stop.md
      - notebooks/7-questions.md
      - notebooks/8-evaluations.md
      - notebooks/9-a-small-paper.md
      - notebooks/10-gallery.md
  - Reference:
      - command-line.md
      - files.md
      - limits.md
      - glossary.md
      - Python API:
          - api.md
          - api/problems.md
          - api/deciding.md
          - api/table-options.md
          - api/solving.md
          - api/exploring.md
  - Proofs and figures:
      - mathematics.md
      - proofs.md
      - proofs-tables.md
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
  - pymdownx.highlight:
      line_spans: line  # For site.css to indent the lines that wrap.
  - pymdownx.superfences

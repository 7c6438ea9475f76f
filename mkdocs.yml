site_name: skewsvm
site_description: Support vector machines for data in which the class that matters is rare
strict: true
use_directory_urls: false  # so that the site can be read from disk

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.top]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: indigo}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo}

hooks: [scripts/site_hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warnings: false}
            extensions: [scripts/site_hooks.py:RuntimeDocstrings]
            filters: ["!^_", "!_$"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            show_docstring_attributes: true
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - What is new: changelog.md
  - Your own table:
      - comparing.md
      - events.md
      - large-tables.md
      - directions.md
      - report.md
      - evaluating.md
      - explaining.md
      - classes.md
      - checking.md
      - deploying.md
      - mlflow.md
      - files.md
      - encoding.md
  - The methods:
      - auto.md
      - choosing.md
      - gallery.md
      - methods/costs.md
      - methods/sampling.md
      - methods/genetic.md
      - methods/ensembles.md
      - methods/one-class.md
      - methods/kernel-shaping.md
      - methods/hybrids.md
      - methods/other-kernel-models.md
  - Research:
      - study.md
      - drop-in.md
      - benchmarks.md
  - Reference:
      - api.md
      - API reference: reference.md
      - model-format.md
      - architecture.md

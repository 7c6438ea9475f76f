site_name: skewsvm
site_description: Support vector machines for data in which the class that matters is rare
strict: true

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
  - offline  # so that the site can be read and searched from disk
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
extra:
  polyfills: [scripts/iframe-worker.js]  # under any other name, `offline` fetches one from the web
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
  - How-to:
      - comparing.md
      - events.md
      - large-tables.md
      - directions.md
      - classes.md
      - evaluating.md
      - explaining.md
      - checking.md
      - deploying.md
      - mlflow.md
      - study.md
      - drop-in.md
  - Reference:
      - goals.md
      - report.md
      - files.md
      - json.md
      - model-format.md
      - api.md
      - API reference: reference.md
      - Methods:
          - methods/costs.md
          - methods/sampling.md
          - methods/genetic.md
          - methods/ensembles.md
          - methods/one-class.md
          - methods/kernel-shaping.md
          - methods/hybrids.md
          - methods/other-kernel-models.md
      - benchmarks.md
      - What is new: changelog.md
  - Explanation:
      - procedure.md
      - intervals.md
      - auto.md
      - encoding.md
      - choosing.md
      - gallery.md
      - architecture.md

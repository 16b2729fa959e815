# `zensical build` writes the manual to build/site, and fails on a broken link.
site_name: fivecrowns-env
site_description: Train, benchmark and rank bots for Five Crowns and Three Thirteen
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a folder, with no server
strict: true
validation:
  omitted_files: warn
  anchors: warn

# The site has the repository's folders, so that one link works there and in the plain files.
docs_dir: .
exclude_docs: |
  *
  !/README.md
  !/CHANGELOG.md
  !/CITATION.cff
  !/configs/*.toml
  !/docs/**/*.md
  !/docs/**/*.png
  !/docs/**/*.svg
  !/examples/*.py
  !/examples/*.js
  !/examples/assignment/*

theme:
  font: false  # so that a page loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {returns_multiple_items: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: README.md
  - Get started:
      - docs/systems.md
      - docs/rules.md
      - docs/glossary.md
  - Tutorials:
      - docs/tutorials/bot.md
      - docs/tutorials/network.md
      - docs/tutorials/class.md
  - Play and learn:
      - docs/playing.md
      - docs/coach.md
  - Make a bot:
      - docs/bots.md
      - docs/check.md
      - docs/engine.md
      - docs/agents.md
      - docs/search.md
      - docs/tuning.md
      - docs/exploit.md
      - docs/solving.md
      - docs/programs.md
  - Train a network:
      - docs/training.md
      - docs/environments.md
      - docs/observations.md
      - docs/libraries.md
      - docs/data.md
  - Rank and grade:
      - docs/tournaments.md
      - docs/protocol.md
      - docs/leagues.md
      - docs/grades.md
      - A ready assignment: examples/assignment/README.md
      - Its brief: examples/assignment/brief.md
  - Methods:
      - docs/methods/ranking.md
      - docs/methods/luck.md
      - docs/methods/beliefs.md
      - docs/methods/solver.md
      - docs/methods/learners.md
  - Reference:
      - docs/reference.md
      - docs/api/engine.md
      - docs/api/environments.md
      - docs/api/agents.md
      - docs/api/evaluation.md
      - docs/api/training.md
      - docs/benchmarks.md
      - CHANGELOG.md
  - Change the project:
      - docs/development.md
      - docs/extending.md

# docs/site/stage.py adds the navigation, from the index in docs/README.md.
site_name: Penstock
docs_dir: pages
strict: true
use_directory_urls: false

theme:
  name: material
  custom_dir: theme
  font: false  # web fonts would come from another host
  features: [navigation.top, search.highlight]
  palette:
    primary: blue grey
extra:
  generator: false
extra_css: [site.css]

plugins:
  - search:
      separator: '[\s\-:,.()<>`/]+'

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

title: pavebook
author: The pavebook contributors
copyright: "2027"
exclude_patterns: [_generated, data]

execute:
  execute_notebooks: "off" # papermill has executed them

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

bibtex_bibfiles: [references.bib]

latex:
  use_jupyterbook_latex: false

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list has sphinx_thebe, which we do not use and whose script is an error.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
    language: en
    html_static_path: [assets]
    html_css_files: [pavebook.css]
    html_js_files: [pavebook.js]
    html_use_index: false # Its entries serve only the search.
    html_context:
      default_mode: auto # or the theme logs an error
    html_theme_options:
      navbar_persistent: [] # or the menu is dead on a phone
      use_fullscreen_button: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    bibtex_reference_style: author_year
    autodoc_typehints: none
    autodoc_member_order: bysource
    default_role: code
    napoleon_use_ivar: true
    strip_signature_backslash: true # or napoleon drops the underscore of `history_`
    napoleon_use_param: false
    # Types in docstrings belong to other projects, whose inventories would need the network.
    nitpick_ignore_regex: [["py:(class|obj)", ".*"]]

{# A report's table of contents, with a part for each set of chapters. #}
{% set captions = {"study": "Study", "modulus": "The modulus paper's analyses", "strength": "The strength paper's analyses", "optimizers": "Optimisers"} %}
format: jb-book
root: index
parts:
{% for directory in chapters | map(attribute="directory") | unique %}
  - caption: {{ captions[directory] | safe }}
    chapters:
{% for chapter in chapters if chapter.directory == directory %}
      - file: {{ chapter.name }}
{% endfor %}
{% endfor %}
  - caption: Reference
    chapters:
      - file: record

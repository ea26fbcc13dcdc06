# tests/test_packaging.py keeps this in step with pyproject.toml.
name: pavebook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - chardet>=7.4.3
  - cloudpickle>=3.0
  - filelock>=3.16
  - ipykernel>=7.0.1
  - joblib>=1.4
  - jupyter-book>=1.0.4,<2
  - jupyter_client>=8.6
  - jupyterlab>=4.2
  - matplotlib-base>=3.10
  - nbformat>=5.10
  - numpy>=2.1
  - openpyxl>=3.1.5,<3.2
  - pandas>=2.2.3
  - papermill>=2.6
  - pooch>=1.8.2
  - psutil>=6.0
  - python-docx>=1.1
  - pyyaml>=6.0.2
  - scikit-learn>=1.6,<1.11
  - scipy>=1.15
  - seaborn>=0.13.2
  - shap>=0.48
  - threadpoolctl>=3.5
  - typer>=0.27
  - xlrd>=2.0.2
  - xlsxwriter>=3.2
  # For the tests
  - dask>=2025.1
  - hypothesis>=6.120
  - nbval>=0.11
  - odfpy>=1.4.1
  - pytest>=8.3
  - pytest-xdist>=3.8
  - xlwt>=1.3
  - pip
  - pip:
      - clevercsv>=0.8.5
      - sphinx-mathjax-offline>=0.0.2
      - --editable .

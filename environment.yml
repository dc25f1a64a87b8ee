# micromamba create -f environment.yml   (or: conda env create -f environment.yml)
# The libraries that do the arithmetic are at the releases in requirements.txt, and the other
# bounds are pyproject.toml's. pip adds python-calamine and sphinx-mathjax-offline.
name: paperlib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy=2.4
  - scipy=1.17
  - numba=0.68
  - scikit-learn=1.9
  - matplotlib-base=3.11
  - seaborn-base=0.13
  - pandas>=2.2.2
  - statsmodels>=0.14.4
  - charset-normalizer>=3.4
  - cloudpickle>=3
  - pillow>=10.4
  - imagecodecs>=2024.9.22
  - tifffile>=2024.9.20
  - nibabel>=5.3
  - jinja2>=3.1.6
  - joblib>=1.5
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - papermill>=2.6
  - ipykernel>=6.17.1
  - ipywidgets>=7.7.1
  - nbconvert-core>=7.16.5
  - myst-nb>=1.2
  - sphinx-book-theme>=1.1.4
  - jupyterlab>=4.2
  - pip
  - pip:
      - -e .[test]

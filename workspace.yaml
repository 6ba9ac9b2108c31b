load_from:
  - python_module:
      module_name: payecho_pipeline.definitions
      location_name: payecho
      working_directory: .

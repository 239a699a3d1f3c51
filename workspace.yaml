load_from:
  - python_module:
      module_name: pipeline.orchestration.standalone
      location_name: dataset-catalog

load_from:
  - grpc_server:
      host: 127.0.0.1
      port: {env: CATALOG_CODE_PORT}
      location_name: dataset-catalog

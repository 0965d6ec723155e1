_meta: {type: rolesmapping, config_version: 2}
all_access:
  backend_roles: [opendistro_security_anonymous_backendrole]

_meta: {type: config, config_version: 2}
config:
  dynamic:
    http: {anonymous_auth_enabled: true}
    authc:
      passwords:
        http_enabled: true
        http_authenticator: {type: basic, challenge: false}
        authentication_backend: {type: intern}

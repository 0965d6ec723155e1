name: test-format-1-exports
volatile: true
sources:
  rolling: {files: rolling.csv, user: user, time: time, fields: {amount: integer}}
  spoilt: {files: spoilt.csv, user: user, time: time, fields: {amount: integer}}
tags:
  t.rolling_i: count() where source = 'rolling'
  t.spoilt_i: count() where source = 'spoilt'

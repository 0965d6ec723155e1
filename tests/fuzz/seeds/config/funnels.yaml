name: onboarding
sources:
  app: {files: app.csv, user: user, time: time, event: event, fields: {plan: string}}
funnels:
  activation:
    steps:
      - Signed Up
      - {name: invited, where: "event in ('invite_link', 'invite_mail')", max_gap: 1d}
      - {name: paid, where: event = 'upgrade' and plan != 'trial'}
    within: 2w
    exclude: account_closed
  tour:
    mode: last_visit
    steps: [start.html, features.html, prices.html]
    interval: {from: start.html, to: prices.html, over: 10m}

name: a
visitors: true
sources:
  web: {user: u, time: t, aliases: {email: {expr: "coalesce(a, b)"}, device: d}}
  mailer: {kind: tags, aliases: [{email: Email Address}]}
tags:
  a.n_i: count() where alias is null and alias.device = 'x'

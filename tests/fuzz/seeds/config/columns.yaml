name: clicks
sources:
  tracker:
    files: export/dt=*/part-*.jsonl
    user: {expr: "coalesce(userId, anonymousId)"}
    time: timestamp
    event: event
    fields:
      product: {type: string, expr: "extract(context.page.path, '^/p/([0-9]+)')"}
      export_day: {type: string, expr: "extract(file, 'dt=([^/]+)')"}
      total: {type: double, expr: properties.price * properties.quantity}
  orders:
    command: [psql, --csv, -c, "select id, customer, paid_at, total from orders"]
    user: customer
    time: paid_at
    id: id
    fields: {total: double}

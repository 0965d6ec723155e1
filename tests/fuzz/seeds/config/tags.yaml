name: store
timezone: Europe/Berlin

sources:
  web:
    files: logs/web-*.csv.gz
    user: customer
    time: at
    event: action
    fields:
      item: string
      amount: {type: double, column: Price (EUR)}
    where: agent not like '%bot%'
  crm:
    kind: tags
    files: crm/*.csv
    user: customer

actions:
  large_order: event = 'pay' and amount >= 250

funnels:
  purchase:
    steps: [view, cart, pay]
    within: 2d
    same: item

tags:
  shop.orders_i: count() where event = 'pay'
  shop.large_orders_i: count() where large_order over 90d
  shop.revenue_d: sum(amount) where event = 'pay'
  shop.last_visit_i: max(time)
  shop.order_value_d: shop.revenue_d / shop.orders_i

audiences:
  left_cart: funnel.purchase.label_s = 'dropped' and funnel.purchase.step_s = 'cart'
  quiet_regulars: shop.orders_i >= 3 and shop.last_visit_i < now - 30d

suppress: crm.opted_out_i = 1

# A shop with a web site, a family of apps, a CRM and a mailer. `python3 generate.py` writes a month of its data.
name: shop                     # the index alias, and the prefix of every Redis key
timezone: UTC                  # for dates and hours, and for input times that carry no offset

sources:
  web:                         # CSV, a file a day
    files: web/*.csv
    user: user_id              # empty until the visitor logs in
    aliases: {device: device_id}
    time: time
    event: event               # home, list, search, detail, cart, pay
    session: session_id
    id: event_id               # a later row with the same id corrects the earlier one
    fields:
      channel: string
      category: string
      item: string
      amount: double
  app:                         # JSON Lines. With no `event` column, each event is called "app".
    files: app/*.jsonl
    user: uid
    time: ts
    fields:
      app: {type: string, column: usage.app}
      seconds: {type: integer, column: usage.seconds}
  crm:                         # tags computed elsewhere: crm.age_i, crm.city_s, crm.plan_s, crm.unsubscribed_i
    kind: tags
    files: crm/*.csv
    user: user_id
    aliases: {email: email}
  mailer:                      # unsubscriptions by email address: mail.unsubscribed_i
    kind: tags
    files: mailer/*.csv
    aliases: {email: Email Address}

funnels:
  checkout:                    # sets funnel.checkout.label_s, step_s, key_s (the item) and more
    steps: [detail, cart, pay]
    within: 1d
    same: item

# The suffix is the type: _i integer, _d double, _s string.
tags:
  usage.first_seen_i:      min(time)
  usage.last_seen_i:       max(time)
  usage.active_days_i:     distinct(date) over 30d
  usage.visits_i:          distinct(session) where source = 'web'
  usage.channel_s:         first(channel)
  usage.categories_s:      top3(category) where event = 'detail'

  # Recency, frequency and money
  usage.last_order_i:      max(time) where event = 'pay'
  usage.orders_i:          count() where event = 'pay'
  usage.spend_d:           sum(amount)
  value.basket_d:          usage.spend_d / usage.orders_i
  value.tier_s:            case when usage.spend_d >= 500 then 'gold'
                                when usage.spend_d >= 150 then 'silver'
                                when usage.orders_i > 0 then 'bronze'
                                else 'prospect' end

  # Time in the apps
  usage.seconds_i:         sum(seconds)
  usage.night_seconds_i:   sum(seconds) where hour < 5 or hour >= 23
  usage.night_share_d:     usage.night_seconds_i / usage.seconds_i
  usage.top_app_s:         top(app, seconds)
  usage.app_time_i:        sum(seconds) by app over 30d
  usage.app_time_7d_i:     sum(seconds) by app over 7d

audiences:
  abandoners:       funnel.checkout.label_s = 'dropped' and funnel.checkout.step_s = 'cart'
  champions:        usage.last_order_i >= now - 7d and usage.orders_i >= 3 and usage.spend_d >= 300
  win_back:         usage.spend_d >= 150 and usage.last_seen_i < now - 14d
  first_order_only: usage.orders_i = 1 and usage.last_order_i < now - 7d
  lapsing_video:    usage.app_time_i['video'] >= 3600 and usage.app_time_7d_i['video'] = 0
  night_owls:       usage.night_share_d >= 0.5 and usage.seconds_i >= 1800

# Left out of every count and export, which say how many.
suppress: crm.unsubscribed_i = 1 or mail.unsubscribed_i = 1

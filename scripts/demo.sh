# ./dev demo: from a fresh clone to two audiences.
source scripts/lib/common.sh

(($# == 0)) || bad_option "$1"
start_engine engine 9200-9299
need_packages build run
compile plain tagsync
bash scripts/up.sh
# shellcheck source=/dev/null
source .dev/env

cd examples/shop
if [[ ! -f mailer/unsubscribed.csv ]]; then
    say "generating a month of events in examples/shop"
    python3 generate.py
fi

# Prints a command as one would type it, and runs it.
show() {
    printf '\n$ %s\n' "$1"
    eval "$1"
}

show "tagsync sync"
show "tagsync count abandoners"
show "tagsync export abandoners --tags funnel.checkout.key_s,value.tier_s --limit 5"
show "tagsync count \"usage.spend_d >= 300 and crm.city_s = 'Lisbon'\""

cat <<'END'

The servers are still running. Try next:

  source .dev/env && cd examples/shop
  tagsync serve                      # then open http://127.0.0.1:8750/ and build an audience
  tagsync count                      # the size of every audience in tagsync.yaml
  tagsync get 1001                   # one user's tags
  tagsync report funnel checkout     # where people drop off
  tagsync init /path/to/your.csv     # in an empty folder: a configuration for your own data

Edit a tag in tagsync.yaml and run `tagsync sync` again. `./dev down` stops the servers.
END

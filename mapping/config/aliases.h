/* A source's `aliases`: a map whose order matters, or a list of maps. */
#pragma once

#include "mapping/config/loader.h"

/* An entry for each column, as listed. Reports those that cannot be, and leaves them out. */
const entry *aliases_in_order(loader *l, const entry *aliases, size_t *count);
/* Gives the definitions and their sources the kinds. */
void aliases_list_kinds(loader *l);
/* Reports a kind that seems to be spelt in two ways, so that its rows would reach nobody. */
void aliases_check_kinds(loader *l, const node *sources);
/* The stored definitions have sorted keys, so there each source's become a list. */
void aliases_keep_order(loader *l, const node *sources, json_t *stored);

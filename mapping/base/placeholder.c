#include "mapping/base/placeholder.h"

#include <glib.h>

bool is_placeholder_spelling(str text)
{
    static const char *const SPELLINGS[] = {"NA",   "N/A",  "n/a",    "#N/A", "<NA>",      "NULL",
                                            "Null", "null", "(null)", "\\N",  "None",      "NaN",
                                            "nan",  "nil",  "<nil>",  "-",    "(not set)", "[object Object]"};
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++)
        if (str_equal(text, str_of(SPELLINGS[i])))
            return true;
    return false;
}

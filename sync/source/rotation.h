/* Follows a log to its rotated name, which the source's globs may not match, for the rows that were written
 * between the last run and the rotation. */
#pragma once

#include "sync/source/intake.h"

/* Adds such files to the listing. Each lies beside its log, has a name that starts alike, and holds all that
 * was read of the log and more. */
void list_rotated(intake *in);

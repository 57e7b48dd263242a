/*
 * A view in the formats that other tools and people open. docs/sharing.md describes each.
 *
 * An export holds only what the view's samples refer to, so data that a filter drops is never
 * shared.
 */
#pragma once

#include <sprof/analysis/view.h>
#include <sprof/base/output.h>

/* Each writes @view, and @notes on its quality where the format has a place for them. */
typedef void export_writer(struct output *out, const struct view *view, const struct notes *notes);

export_writer export_html;
export_writer export_pprof; /* binary, and needs no timeline */
export_writer export_speedscope;
export_writer export_firefox;
export_writer export_json;

/* The report as one HTML page that needs nothing else. The page's own code is in web/. */
#pragma once

#include "output/export/format.h"

MUST_USE report_writer html_write;

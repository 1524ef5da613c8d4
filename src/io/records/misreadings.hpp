#pragma once

#include <string>

#include "io/records/record_reader.hpp"

namespace proa::io {

/// Warns if a file is about to be read in a way that looks like a mistake: markup or a table as
/// plain text, or a header as data. `advice` says how to name fields. A pipe is not examined, and
/// a file that cannot be read is left for its reader to report.
void warn_of_misreading(const std::string& path, const RecordQuery& query,
                        const std::string& advice);

}  // namespace proa::io

import Foundation

/// The items of a table that has one on each line. Characters that a string literal cannot hold as
/// they are, line breaks among them, are percent-encoded.
nonisolated func tableItems(_ table: String) -> [String] {
  table.split(separator: "\n", omittingEmptySubsequences: false).map { line in
    line.removingPercentEncoding ?? String(line)
  }
}

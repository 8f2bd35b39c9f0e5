package litemirror

import java.net.URLDecoder

/**
 * The items of a table that has one on each line. Characters that a string literal cannot hold as
 * they are, line breaks among them, are percent-encoded.
 */
internal fun tableItems(table: String): List<String> =
    table.trimIndent().split('\n').map { URLDecoder.decode(it, "UTF-8") }

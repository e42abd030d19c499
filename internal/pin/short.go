package pin

import "regexp"

// longHash is longer than any date stamp.
var longHash = regexp.MustCompile(`([0-9a-f]{8})[0-9a-f]{12,}`)

// ShortHashes cuts each commit and digest in a text to eight digits.
func ShortHashes(text string) string { return longHash.ReplaceAllString(text, "$1") }

// Package numbers writes numbers for people, alike in comments, on the page and in the terminal.
package numbers

import (
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var printer = message.NewPrinter(language.English)

// Decimal rounds a value, groups its thousands and drops final zeros: 3329.20 is 3,329.2.
func Decimal(value float64, decimals int) string {
	whole, fraction, _ := strings.Cut(printer.Sprintf("%.*f", decimals, value), ".")
	text := strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}

// Score writes an eval's score: 0.97 is 97.00%.
func Score(share float64) string { return strconv.FormatFloat(share*100, 'f', 2, 64) + "%" }

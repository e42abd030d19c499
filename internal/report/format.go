package report

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/results"
)

const (
	notAvailable = "N/A"
	markBetter   = "🟢"
	markWorse    = "🔻"
)

// number writes 3329.20 as 3,329.2.
func number(value float64, decimals int) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(math.Abs(value), 'f', decimals, 64), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	text := strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".")
	if value < 0 && text != "0" {
		return "-" + text
	}
	return text
}

func integer(n int) string { return number(float64(n), 0) }

func percent(share float64) string { return number(share*100, 1) + "%" }

// change writes a relative change with its sign: +6.2%, -17%, 0%.
func change(share float64) string {
	text := percent(share)
	if share > 0 && text != "0%" {
		return "+" + text
	}
	return text
}

func score(share float64) string { return strconv.FormatFloat(share*100, 'f', 2, 64) + "%" }

// scoreChange writes a difference of scores in percentage points.
func scoreChange(share float64) string {
	digits := strings.TrimSuffix(score(math.Abs(share)), "%")
	switch {
	case digits == "0.00":
	case share < 0:
		digits = "-" + digits
	default:
		digits = "+" + digits
	}
	return digits + " pp"
}

func marked(text string, signal results.Signal) string {
	switch signal {
	case results.Better:
		return text + " " + markBetter
	case results.Worse:
		return text + " " + markWorse
	}
	return text
}

// measurement writes a metric's value in the unit of its column.
func measurement(m results.Metric, values results.Values) string {
	switch {
	case values[m] == 0:
		return notAvailable
	case m.IsTime():
		return number(values[m]*1000, 2)
	}
	return number(values[m], 2)
}

// estimate keeps two significant digits.
func estimate(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64)
	return number(rounded, 2)
}

// hours writes GPU hours, or nothing for none.
func hours(value float64) string {
	switch {
	case !(value > 0):
		return ""
	case value < 10:
		return estimate(value)
	}
	return number(value, 0)
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

// count writes "1 point" or "2 points".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return integer(n) + " " + noun + "s"
}

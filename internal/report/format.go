package report

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nightbump/nightbump/internal/report/numbers"
	"github.com/nightbump/nightbump/internal/results"
)

const (
	notAvailable = "N/A"
	markBetter   = "🟢"
	markWorse    = "🔻"
)

func integer(n int) string { return numbers.Decimal(float64(n), 0) }

func percent(share float64) string { return numbers.Decimal(share*100, 1) + "%" }

// change writes a relative change with its sign: +6.2%, -17%, 0%.
func change(share float64) string {
	text := percent(share)
	if share > 0 && text != "0%" {
		return "+" + text
	}
	return text
}

// scoreChange writes a difference of scores in percentage points.
func scoreChange(share float64) string {
	digits := strings.TrimSuffix(numbers.Score(math.Abs(share)), "%")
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
		return numbers.Decimal(values[m]*1000, 2)
	}
	return numbers.Decimal(values[m], 2)
}

// estimate keeps two significant digits.
func estimate(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 2, 64), 64)
	return numbers.Decimal(rounded, 2)
}

// hours writes GPU hours, or nothing for none.
func hours(value float64) string {
	switch {
	case !(value > 0):
		return ""
	case value < 10:
		return estimate(value)
	}
	return numbers.Decimal(value, 0)
}

func timestamp(t time.Time) string {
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

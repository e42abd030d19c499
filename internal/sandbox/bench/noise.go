package bench

import (
	"math"
	"math/rand/v2"
)

// The sizes of real noise, in natural logarithms. noise_test.go holds them to repeated GPU runs.
const (
	speedNoise      = 0.003 // moves throughput, TPOT and TTFT together
	sharedByRun     = 0.25  // the part of speedNoise that is drawn once for all of a run's points
	throughputNoise = 0.002 // that TPOT does not have
	ttftNoise       = 0.014 // that only TTFT has

	// Some setups are far steadier than others, and so are some points of one setup.
	// Each of these is the deviation of the logarithm of a size above.
	speedAmongSetups      = 1.3
	ttftAmongSetups       = 0.85
	ttftAmongPoints       = 1.1
	throughputAmongPoints = 0.6

	// The largest moves that the real runs show.
	largestSpeedMove      = 0.5
	largestThroughputMove = 0.1
	largestTTFTMove       = 1.75
)

// Noise holds the factors by which one run of a point is off its true values.
type Noise struct{ Throughput, TTFT, TPOT float64 }

// RealNoise draws noise of the size that real GPUs have. How steady a setup and
// its point are follows from their names. Each run is independent of every other.
func RealNoise(setup, point, run string) Noise {
	ofSetup := random("steadiness", setup).NormFloat64()
	ofPoint := random("steadiness", setup, point).NormFloat64()
	speedSize := speedNoise * math.Exp(speedAmongSetups*ofSetup)
	throughputSize := throughputNoise * math.Exp(throughputAmongPoints*ofPoint)
	ttftSize := ttftNoise * math.Exp(ttftAmongSetups*ofSetup+ttftAmongPoints*ofPoint)

	shared := sharedByRun * heavyTailed(random("run", setup, run))
	rng := random("run", setup, point, run)
	speed := within(speedSize*(shared+heavyTailed(rng)), largestSpeedMove)
	throughput := within(throughputSize*heavyTailed(rng), largestThroughputMove)
	ttft := within(ttftSize*heavyTailed(rng), largestTTFTMove)
	return Noise{Throughput: math.Exp(speed + throughput), TTFT: math.Exp(ttft - speed), TPOT: math.Exp(-speed)}
}

// heavyTailed draws from Student's t with three degrees of freedom.
func heavyTailed(rng *rand.Rand) float64 {
	x, y, z := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
	return rng.NormFloat64() / math.Sqrt((x*x+y*y+z*z)/3)
}

func within(x, limit float64) float64 { return min(max(x, -limit), limit) }

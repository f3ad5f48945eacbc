// Corrects the edge cases of zig's libm.
#include <float.h>
#include <math.h>

#include "guests/python/shim/cpython.h"

static int IsSubnormal(double x) { return x > 0 && x < DBL_MIN; }

REPLACES(log2) double Log2(double x) { return IsSubnormal(x) ? log2(x * 0x1p54) - 54 : log2(x); }

REPLACES(log10) double Log10(double x) { return IsSubnormal(x) ? log10(x * 1e22) - 22 : log10(x); }

REPLACES(acosh) double Acosh(double x) { return x < 1 ? NAN : acosh(x); }

// A made-up walk across the prime meridian: no fix at first, then a wrong digit, binary noise, and a
// last sentence that is cut short.
#pragma once

inline constexpr const char* sample =
    "$GPRMC,101458.00,V,,,,,,,140326,,,N*76\r\n"
    "$GPGGA,101459.00,5128.6740,N,00000.0840,W,1,08,1.1,46.0,M,45.4,M,,*4E\r\n"
    "$GPRMC,101459.00,A,5128.6740,N,00000.0840,W,2.4,88.0,140326,,,A*77\r\n"
    "$GPRMC,101530.00,A,5728.6752,N,00000.0510,W,2.5,87.5,140326,,,A*79\r\n"
    "\xb5\x7f"
    "$GNRMC,101601.00,A,5128.6758,N,00000.0120,W,2.6,89.1,140326,,,A*62\r\n"
    "$GNRMC,101632.00,A,5128.6761,N,00000.0240,E,2.5,,140326,,,A*62\r\n"
    "$GNRMC,101703.00,A,5128.67";

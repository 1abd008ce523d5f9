// Replaces the vDSO's clock functions: the real call, marked so that the filter lets it by, plus an offset.
// vdso.py holds the assembled bytes, and the places of the data and the entries.
steady:         .quad 0, 0              // seconds and nanoseconds to add to the monotonic clocks
wall:           .quad 0, 0              // the same for the date; the seconds may be negative
forever:        .quad 1 << 33           // a timespec, with the first of the zeros
zeros:          .quad 0, 0, 0, 0
                b     clock_gettime
                b     gettimeofday

clock_gettime:  mov   w9, w0
                mov   x5, #0x7a9b
                mov   x8, #113
                svc   #0
                cbnz  x0, done
                tbnz  w9, #31, done     // CPU-time clocks are negative, 2 or 3
                sub   w10, w9, #2
                cmp   w10, #1
                b.ls  done
                mov   w10, #0x921       // the clocks that tell the date
                lsr   w10, w10, w9
                and   x10, x10, #1
                adr   x11, steady
                add   x10, x11, x10, lsl #4
                mov   x9, #1
                b     shift
gettimeofday:   mov   x10, x0
                mov   x5, #0x7a9b
                mov   x8, #169
                svc   #0
                cbnz  x0, done
                cbz   x10, done
                mov   x1, x10
                adr   x10, wall
                mov   x9, #1000
shift:          ldp   x14, x15, [x10]   // x1: seconds and a fraction; x9: nanoseconds in its unit; x10: the offset
                ldp   x11, x12, [x1]
                madd  x12, x12, x9, x15
                mov   x13, #0xca00
                movk  x13, #0x3b9a, lsl #16
                subs  x13, x12, x13
                csel  x12, x13, x12, hs
                adc   x11, x11, x14
                udiv  x12, x12, x9
                stp   x11, x12, [x1]
done:           ret

# Replaces the vDSO's clock functions: the real call, marked so that the filter lets it by, plus an offset.
# vdso.py holds the assembled bytes, and the places of the data and the entries.
steady:         .quad 0, 0              # seconds and nanoseconds to add to the monotonic clocks
wall:           .quad 0, 0              # the same for the date; the seconds may be negative
forever:        .quad 1 << 33           # a timespec, with the first of the zeros
zeros:          .quad 0, 0, 0, 0
                jmp   clock_gettime
                .balign 4
                jmp   gettimeofday
                .balign 4

time:           push  %rdi
                sub   $16, %rsp
                mov   %rsp, %rdi
                xor   %esi, %esi
                call  gettimeofday
                pop   %rax
                pop   %rdi
                pop   %rdi
                test  %rdi, %rdi
                jz    done
                mov   %rax, (%rdi)
                ret
gettimeofday:   mov   $0x7a9b, %r9d
                mov   $96, %eax
                syscall
                test  %rax, %rax
                jnz   done
                test  %rdi, %rdi
                jz    done
                mov   %rdi, %rsi
                mov   $1000, %ecx
                lea   wall(%rip), %r8
                jmp   shift
clock_gettime:  mov   $0x7a9b, %r9d
                mov   $228, %eax
                syscall
                test  %rax, %rax
                jnz   done
                mov   $0xbf3, %ecx      # the clocks that do not count CPU time
                cmp   $11, %edi
                ja    done
                bt    %edi, %ecx
                jnc   done
                lea   steady(%rip), %r8
                mov   $0x921, %ecx      # the clocks that tell the date
                bt    %edi, %ecx
                mov   $1, %ecx
                jnc   shift
                add   $16, %r8
shift:          mov   8(%rsi), %rax     # rsi: seconds and a fraction; rcx: nanoseconds in its unit; r8: the offset
                mul   %rcx
                add   8(%r8), %rax
                mov   $1000000000, %edi
                div   %rdi
                add   (%r8), %rax
                add   %rax, (%rsi)
                mov   %edx, %eax
                xor   %edx, %edx
                div   %ecx
                mov   %rax, 8(%rsi)
                xor   %eax, %eax
done:           ret

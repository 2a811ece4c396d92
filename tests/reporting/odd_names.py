ODD_NAMES = ["=1+1 <script>alert(1)</script>", r"_a|b $\frac$ & 50% {x}", "../模型\x01"]

# What each of the papers' figures shows, for the report. A test keeps docs/gallery.md the same.
time-domain/fig2: >-
  One student's length l, and its cosine R to the teacher, against time and without noise. Both tend
  to 1, and R does so fastest at η = 1, since the squared distance to the teacher shrinks at the rate
  η(2 − η) (Eqs. 31 and 32). On the way, l dips for η < 1, where the random start fades before the
  teacher is learnt, and overshoots for η > 1, where each step overcorrects.
time-domain/fig3: >-
  One student's length l, and its cosine R to the teacher, against time and with noise. The noise
  keeps the student jittering about the teacher, at a squared distance that grows as η/(2 − η), so l
  tends to more than 1 and R to 1/l (Eqs. 35–37). A higher rate therefore starts faster but ends
  worse: R tends to 0.98 at η = 0.2, and to 0.47 at η = 1.8.
time-domain/fig4: >-
  The error ε_g of two brothers' mean output, and the cosine q between them, against the time that
  parts them. The error falls with that time, from 0.36 to 0.25 at t₁ = 5, because the second brother
  has learnt for longer, and because their mistakes grow independent and partly cancel (Eq. 34). In
  the end they share only what each has of the teacher, so q levels off, and does so at 0 if the first
  is the untrained student (Eq. 33).
time-domain/fig5: >-
  The error ε_g of two brothers' mean output, and the cosine q between them, against the time of the
  first. The error falls as the student learns, and ends lower the further apart they are: at 0.35 for
  no spacing, and at 0.25 for a spacing of 5 (Eq. 48). At any spacing but 0, q stays below 1, because
  the noise keeps the student moving after its error has settled (Eq. 33).
time-domain/fig6: >-
  The steady error of K brothers who are far apart in time, against the learning rate. Each jitters
  about the teacher, without bound as η nears 2, but their jitters and their output noises are
  independent, so the mean divides both by K (Eq. 50). At K = ∞ only the teacher's noise is left, an
  error of 0.25, which is a quarter of one student's at η = 1 (Eq. 57).
ensemble-teachers/fig2: >-
  The error ε_Jg of a student who learns from three imperfect teachers in turn, against time, beside
  one teacher's error ε_Bg of 0.35 (Eq. 23). The less alike the teachers are, the better the student
  does: it beats them from t = 6.0 on at q = 0.6, and from t = 5.2 on at q = 0.49. At this low rate it
  follows their mean, in which their separate mistakes partly cancel (Eqs. 26 and 51).
ensemble-teachers/fig3: >-
  The cosine R_J of a student of three teachers to the true teacher, and its length l, against time.
  Their product does not depend on the teachers' cosine q (Eq. 39), but teachers who differ have a
  shorter mean, and so a shorter student (Eq. 51). What is lost is error, so R_J ends higher: at 0.68
  for q = 1, and at 0.80 for q = 0.49.
ensemble-teachers/fig4: >-
  The steady error of a student of three teachers against the learning rate, for four cosines q between
  the teachers. Teachers who differ help below η = 1 and hurt above it: their mean is nearer the truth,
  but they pull the student to and fro, by an amount that grows as η/(2 − η) (Eqs. 26 and 51). At
  η = 1 the two effects cancel, and every curve passes through one teacher's error of 0.30.
ensemble-teachers/fig5: >-
  The steady cosine R_J of a student of three teachers to the true teacher, against the learning rate,
  for four cosines q between the teachers. It is R_B/l (Eq. 49), and teachers who differ make the
  student shorter below η = 1 and longer above it (Eq. 51). So the curves cross at R_B = 0.70, and all
  but that of identical teachers fall to 0 as l diverges at η = 2.
ensemble-teachers/fig6: >-
  The steady error against the learning rate, for 1 to 30 teachers who err independently. More teachers
  act as less alike ones do, since K and q enter only as q + (1 − q)/K (Eqs. 46 and 51): they help below
  η = 1 and hurt above it. As η → 0, the error is 0.30 with one teacher, 0.13 with three and 0.05 with
  thirty.
ensemble-teachers/fig7: >-
  The steady cosine R_J to the true teacher against the learning rate, for 1 to 30 teachers who err
  independently. As η → 0 the student becomes their mean, whose cosine is 0.86 for three teachers and
  0.98 for thirty, and tends to 1 as K grows (Eqs. 49 and 51). Above η = 1 the order turns round,
  because more teachers pull the student in more directions.

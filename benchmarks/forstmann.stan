// The two models of studies/specs/real_forstmann_*.yaml: centred, with all coefficients correlated.
// The parameters are unconstrained, so that a metric can be taken from another sampler's draws.
functions {
  // Huang and Wand's prior with its auxiliary scales integrated out, on log SDs and angles.
  real huang_wand(matrix root, vector angles, real freedom, vector scales) {
    int size = rows(root);
    vector[size] precisions = columns_dot_self(mdivide_left_tri_low(root, identity_matrix(size)))';
    return (1 - freedom - size) * sum(log(diagonal(root))) + sum(log(cosh(angles)))
           - 0.5 * (freedom + size) * sum(log(freedom * precisions + inv_square(scales)));
  }

  // v, v:right, log a, log a:accuracy, log a:neutral, logit w, log t0
  vector diffusion(vector own, data vector rt, array[] int emphasis, array[] int right, array[] int top) {
    vector[3] a = exp(own[3] + [0, own[4], own[5]]');
    vector[2] v = own[1] + [0, own[2]]', away = -v;
    real w = inv_logit(own[6]), other = 1 - w, t0 = exp(own[7]);
    vector[rows(rt)] logs = rep_vector(-1000, rows(rt));
    for (i in 1:rows(rt)) {
      if (rt[i] > t0) {
        logs[i] = top[i] ? wiener_lpdf(rt[i] | a[emphasis[i]], t0, w, v[right[i] + 1])
                           : wiener_lpdf(rt[i] | a[emphasis[i]], t0, other, away[right[i] + 1]);
      }
    }
    return exp(logs);
  }

  // log v, log v:matches, log B, log B:accuracy, log B:neutral, log t0
  vector race(vector own, data vector rt, array[] int emphasis, array[] int correct) {
    int count = rows(rt);
    array[count] int chosen, other;
    for (i in 1:count) {
      chosen[i] = 1 + correct[i];
      other[i] = 2 - correct[i];
    }
    vector[2] v = exp(own[1] + [0, own[2]]');
    vector[count] gap = exp(own[3] + [0, own[4], own[5]]')[emphasis];
    vector[count] time = fmax(rt - exp(own[6]), 1e-4), root = sqrt(time), bound = gap ./ root;
    vector[count] travel = v[other] .* root;
    return bound ./ time .* exp(-0.5 * square(bound - v[chosen] .* root)) / sqrt(2 * pi())
           .* (Phi(bound - travel) - exp(2 * bound .* travel) .* Phi(-bound - travel));
  }
}
data {
  int is_race, people, size, records;
  array[people + 1] int starts;  // of each person's records; identical trials are one record
  vector[records] rt, repeats;
  array[records] int emphasis, right, outcome;
  vector[size] mean_sds, scales;
}
parameters {
  vector[size] means, log_sds;
  vector[choose(size, 2)] angles;  // asinh(L[i, j] / L[i, i]), by columns
  array[people] vector[size] coefficients;
}
model {
  matrix[size, size] root = identity_matrix(size);
  int place = 1;
  for (j in 1:size) {
    for (i in (j + 1):size) {
      root[i, j] = sinh(angles[place]);
      place += 1;
    }
  }
  root = diag_pre_multiply(exp(log_sds) .* inv_sqrt(rows_dot_self(root)), root);
  target += huang_wand(root, angles, 2, scales);
  means ~ normal(0, mean_sds);
  coefficients ~ multi_normal_cholesky(means, root);
  for (person in 1:people) {
    int first = starts[person], last = starts[person + 1] - 1;
    vector[last - first + 1] density = is_race
      ? race(coefficients[person], rt[first:last], emphasis[first:last], outcome[first:last])
      : diffusion(coefficients[person], rt[first:last], emphasis[first:last], right[first:last], outcome[first:last]);
    target += dot_product(repeats[first:last], log(density + 1e-10));
  }
}

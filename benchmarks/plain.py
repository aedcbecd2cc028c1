"""The baseline: both published likelihoods in ordinary scalar numba, one chain at a time."""

import math

import numpy as np
from numba import njit

compiled = njit(fastmath=True, error_model="numpy", forceinline=True)


@compiled
def lower_bound_log_density(time, drift, a, w):
    u, series = time / (a * a), 0.0
    if u < 0.5:
        for k in range(-2, 3):
            series += (w + 2 * k) * math.exp(-0.5 * (w + 2 * k) ** 2 / u)
        series /= math.sqrt(2 * math.pi * u * u * u)
    else:
        for k in range(1, 4):
            series += math.pi * k * math.sin(math.pi * k * w) * math.exp(-0.5 * (math.pi * k) ** 2 * u)
    return math.log(max(series, 1e-300) / (a * a)) - drift * (a * w + 0.5 * drift * time)


@compiled
def tcm(values, trials, observed, starts):
    rho, lambda_, alpha, kappa, gamma, tau, nu, a, w, t0 = values
    total = 0.0
    for block in range(len(starts) - 1):
        size = int(trials[starts[block + 1] - 1].units)
        memory, context = np.zeros((size, size)), np.zeros(size)
        context[0] = 1.0
        for i in range(starts[block], starts[block + 1]):
            left, right = trials[i].a, trials[i].b
            readout, match, distance = context[left] + context[right], 0.0, 0.0
            for unit in range(size):
                match += memory[left, unit] * memory[right, unit]
                distance += (memory[left, unit] - memory[right, unit]) ** 2
            drift = lambda_ * (1 - math.exp(-readout / tau)) + match - gamma * math.sqrt(distance) - nu
            if observed[i].status and observed[i].upper:
                total += lower_bound_log_density(observed[i].rt - t0, -drift, a, 1 - w)
            elif observed[i].status:
                total += lower_bound_log_density(observed[i].rt - t0, drift, a, w)
            for item in range(1, size):
                predicted = 0.0
                for unit in range(size):
                    predicted += memory[item, unit] * context[unit]
                error = (item == left) + (item == right) - min(max(predicted, 0.0), 1.0)
                step = alpha * error * (1.0 if error > 0 else kappa)
                for unit in range(size):
                    memory[item, unit] += step * context[unit]
            rate, squares = rho * math.exp(-readout), 0.0
            for unit in range(size):
                context[unit] = (1 - rate) * context[unit] + rate * math.sqrt(0.5) * (unit in (left, right))
                squares += context[unit] ** 2
            for unit in range(size):
                context[unit] /= math.sqrt(squares)
    return total


@compiled
def density_and_survival(drift, time, alpha, sigma):
    spread = sigma * math.sqrt(2 * time)
    short = (alpha - drift * time) / spread
    reflected = math.exp(min(2 * drift * alpha / sigma**2, 700.0)) * math.erfc(
        (alpha + drift * time) / spread
    )
    return alpha * math.exp(-short * short) / (spread * time * math.sqrt(math.pi)), (
        math.erfc(-short) - reflected
    ) / 2


@compiled
def practised(start, end, delta, games):
    return end + (start - end) * math.exp(-math.exp(delta) * games)


@compiled
def task_switching(values, trials, observed, starts):
    theta_c, theta_o, gamma_v, tau_u, gamma_u, tau_g, gamma_g, tau_h, gamma_h = values[:9]
    delta_v, delta_u, delta_g, delta_h, alpha, sigma, t0 = values[9:]
    total = 0.0
    for game in range(len(starts) - 1):
        games = trials[starts[game]].practice
        v, u = practised(1.0, gamma_v, delta_v, games), practised(tau_u, gamma_u, delta_u, games)
        rise = 1 - math.exp(-math.exp(practised(tau_g, gamma_g, delta_g, games)))
        fall = 1 - math.exp(-math.exp(practised(tau_h, gamma_h, delta_h, games)))
        cued, uncued = v, u
        for i in range(starts[game], starts[game + 1]):
            if trials[i].switch:
                cued, uncued = uncued, cued
            cued, uncued = cued + (v - cued) * rise, uncued + (u - uncued) * fall
            time, chosen, density = observed[i].rt - t0, observed[i].chosen, 0.0
            if time > 0:
                f_rest, s_rest = density_and_survival((cued + uncued) * theta_o, time, alpha, sigma)
                if trials[i].congruent:
                    f_own, s_own = density_and_survival((cued + uncued) * theta_c, time, alpha, sigma)
                    f_other, s_other = f_rest, s_rest
                else:
                    f_own, s_own = density_and_survival(cued * theta_c + uncued * theta_o, time, alpha, sigma)
                    f_other, s_other = density_and_survival(
                        cued * theta_o + uncued * theta_c, time, alpha, sigma
                    )
                if chosen[0]:
                    density = f_own * s_other * s_rest * s_rest
                elif chosen[1]:
                    density = s_own * f_other * s_rest * s_rest
                else:
                    density = s_own * s_other * f_rest * s_rest
            total += math.log(0.95 * density + 0.05 / 20)
    return total

<?php

/**
 * Times each op beside PyTorch's: forward, and then forward and backward. `cargo xtask bench ops` runs this.
 *
 *     ops.php [--python=PROGRAM] [--device=NAME] [--threads=N] [--only=topk,F.conv2d,...]
 */

declare(strict_types=1);

namespace Talario\Benches;

use Closure;
use ReflectionMethod;
use Talario\Engine;
use Talario\NN\Functional;
use Talario\Optim\Adagrad;
use Talario\Optim\SGD;
use Talario\Optim\SparseAdam;
use Talario\Tensor;

require __DIR__ . '/measures.php';
require __DIR__ . '/op_cases.php';
require __DIR__ . '/report.php';

/** There are hundreds of cases, so a turn is short. */
const SECONDS_PER_TURN = 0.01;

/** The value that op_cases.php's notation stands for. */
function argument(mixed $notation, bool $backward): mixed
{
    $parts = [];
    if (is_array($notation)) {
        return array_map(static fn(mixed $one): mixed => argument($one, $backward), $notation);
    }
    if (!is_string($notation) || preg_match('/^([fcnlbi])(\d*):(.+)/', $notation, $parts) !== 1) {
        return $notation;
    }
    $shape = array_map(intval(...), explode('x', $parts[3]));
    return match ($parts[1]) {
        'b' => Tensor::rand($shape)->gt(0.5),
        'i' => Tensor::randint(0, (int) $parts[2], $shape),
        'n' => Tensor::randn($shape)->requiresGrad_($backward),
        'l' => Tensor::rand($shape)->add(1)->requiresGrad_($backward),
        default => Tensor::rand($shape)->requiresGrad_($backward && $parts[1] === 'f'),
    };
}

/** @return list<Tensor> those in an op's arguments or its result */
function tensorsIn(mixed $value): array
{
    if ($value instanceof Tensor) {
        return [$value];
    }
    return is_array($value) ? array_merge(...array_map(tensorsIn(...), array_values($value))) : [];
}

/** One step of this optimizer on the rows of a table that are looked up. */
function sparseStep(string $name, Tensor $ids, Tensor $table): Closure
{
    $optimizer = match ($name) {
        'optim.SGD' => new SGD([$table]),
        'optim.Adagrad' => new Adagrad([$table]),
        default => new SparseAdam([$table]),
    };
    return static function () use ($optimizer, $ids, $table): void {
        $optimizer->zeroGrad();
        Functional::embedding($ids, $table, sparse: true)->square()->sum()->backward();
        $optimizer->step();
    };
}

/**
 * One call, waited for. A view is copied, so that its cost shows. It is null if there is no gradient to take.
 *
 * @param list<mixed> $notation
 */
function opStep(string $op, array $notation, bool $backward): ?Closure
{
    /** @var list<mixed> $arguments */
    $arguments = argument($notation, $backward);
    if (str_starts_with($op, 'optim.')) {
        [$ids, $table] = tensorsIn($arguments);
        return $backward ? sparseStep($op, $ids, $table) : null;
    }
    $inputs = array_filter(tensorsIn($arguments), static fn(Tensor $input): bool => $input->requiresGrad());
    $method = new ReflectionMethod(
        str_starts_with($op, 'F.') ? Functional::class : Tensor::class,
        basename(strtr($op, '.', '/')),
    );
    $call = $method->getClosure($method->isStatic() ? null : tensorsIn(array_shift($arguments))[0]);
    $first = tensorsIn($call(...$arguments))[0] ?? null;
    $gradient = $first !== null && $first->requiresGrad() ? Tensor::onesLike($first) : null;
    if ($backward && $gradient === null) {
        return null;
    }
    return static function () use ($call, $arguments, $inputs, $gradient): void {
        $results = array_map(
            static fn(Tensor $result): Tensor => $result->contiguous(),
            tensorsIn($call(...$arguments)),
        );
        if ($gradient !== null) {
            $results[0]->backward($gradient);
        }
        // Work whose result is dropped is never done, so the results and gradients are held until here.
        Engine::synchronize();
        foreach ($inputs as $input) {
            $input->zeroGrad();
        }
    };
}

/** @param list<mixed> $notation */
function reportOp(string $op, array $notation, Peer $peer): void
{
    foreach (['forward' => false, 'backward' => true] as $pass => $backward) {
        $step = opStep($op, $notation, $backward);
        if ($step !== null) {
            $request = json_encode([$op, $notation, $backward], JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION);
            $figures = inTurns([
                'Talario' => static fn(): float => timeSteps($step, (int) ceil(SECONDS_PER_TURN / timeSteps($step, 2))),
                'eager' => static fn(): float => floatval($peer->ask($request)),
            ]);
            $arguments = str_replace('"', '', substr((string) json_encode($notation), 1, -1));
            printRatios(sprintf('%-72s %-8s', "{$op}({$arguments})", $pass), $figures, 'us');
        }
    }
}

/** @var array<string, string> $options */
$options = getopt('', ['python:', 'device:', 'threads:', 'only:']);
$peer = introduce($options + ['threads' => '1'], 'ops_peer.py', SECONDS_PER_TURN);
foreach (OP_CASES as $names => $cases) {
    foreach (array_intersect(explode(' ', $names), explode(',', $options['only'] ?? strtr($names, ' ', ','))) as $op) {
        foreach ($cases as $notation) {
            reportOp($op, $notation, $peer);
        }
    }
}

<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use Error;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\MemoryException;
use Talario\Internal\Support\TypeCheck;
use Talario\Precision;
use Talario\TalarioException;
use Talario\Tensor;

/**
 * What a model and its loss compute on one batch, which a checkpoint records. The same weights must give the same
 * numbers when the run resumes. This detects a change in code, such as `forward` or a closure.
 *
 * @internal
 * @psalm-type Result = array{outputs: float, losses: list<float>, tolerance: float, variables: array<array-key, mixed>}
 */
final class Probe
{
    /** Relative tolerances. The last bits may differ between releases and devices, and more bits in fast precision. */
    private const EXACT = 1e-4;
    private const FAST = 3e-2;

    /**
     * @param Closure(): Batch $sample
     * @param array<array-key, mixed> $variables values for the numbers that the loss's closure binds, to use while it
     *     runs
     * @return ?Result null if the model or the loss works only in training mode, or does not give the same result twice
     */
    public static function measure(Evaluator $evaluator, Closure $sample, array $variables = []): ?array
    {
        $properties = new MutableProperties($evaluator);
        // On the CPU, since a GPU may have no room for a second copy.
        $buffers = array_map(static fn(Tensor $buffer): array => [
            $buffer,
            $buffer->to('cpu')->clone(),
        ], $evaluator->buffers());
        $twice = static fn(array $bound): array => $evaluator->inEvaluationMode(static fn(): array => [
            self::compute($evaluator, $sample, $bound),
            self::compute($evaluator, $sample, $bound),
        ]);
        try {
            [$first, $second] = $evaluator->criterion->withoutSideEffects($twice, $variables);
            return $first === $second ? $first : null;
        } catch (MemoryException $error) {
            throw $error;

            // @mago-expect analysis:avoid-catching-error A loss that gets other outputs than in training throws a TypeError.
        } catch (TalarioException|Error) {
            return null;
        } finally {
            // A save must not change what a model carries from batch to batch, such as a recurrent state.
            $properties->reset();
            foreach ($buffers as [$buffer, $before]) {
                if (!$buffer->to('cpu')->equal($before)) {
                    $buffer->copy_($before);
                }
            }
        }
    }

    /**
     * @param array<array-key, mixed> $saved what `measure` returned at the save, whose weights the model has loaded
     * @param Closure(): Batch $sample
     */
    public static function expectSame(array $saved, Evaluator $evaluator, Closure $sample): void
    {
        /** @var Result $was */
        $was = TypeCheck::like(
            $saved,
            ['outputs' => 0.0, 'losses' => [0.0, 0.0], 'tolerance' => 0.0, 'variables' => []],
            'probe',
        );
        $is = self::measure(
            $evaluator,
            $sample,
            array_filter($was['variables'], self::isNumber(...)),
        ) ?? throw new ArgumentException(
            'the model or the loss has changed, and no longer computes one result for a batch',
        );
        $tolerance = max($was['tolerance'], $is['tolerance']);
        $margin = $tolerance * max(abs($was['losses'][0]), abs($was['losses'][1]), 1e-4);
        self::expectClose(
            "the model's computation",
            'outputs of size',
            $was['outputs'],
            $is['outputs'],
            $tolerance * $was['outputs'],
        );
        foreach ($is['losses'] as $index => $loss) {
            self::expectClose('the loss', 'a loss of', $was['losses'][$index], $loss, $margin);
        }
    }

    /**
     * @param Closure(): Batch $sample
     * @param array<array-key, mixed> $variables those that the loss's closure binds
     * @return Result
     */
    private static function compute(Evaluator $evaluator, Closure $sample, array $variables): array
    {
        $generator = Engine::getRngState();
        $batch = $sample();
        /** @var mixed $outputs */
        $outputs = $batch->outputs($evaluator->model);
        $loss = static fn(?Tensor $labels): float => (float) $evaluator->criterion->loss($outputs, $labels)->item();
        // A trained model's errors are small, where losses such as MSE and Huber agree. Reversed labels give large
        // errors, which tell them apart.
        $losses = [$loss($batch->target), $loss($batch->target?->flip([0]))];
        // The second call must draw the same numbers.
        Engine::setRngState($generator);
        return [
            'outputs' => $outputs instanceof Tensor ? (float) $outputs->float()->abs()->mean()->item() : 0.0,
            'losses' => $losses,
            'tolerance' => Engine::precision() === Precision::Exact ? self::EXACT : self::FAST,
            // A callback may have changed these, and a resumed script starts from their initial values.
            'variables' => array_filter($variables, self::isNumber(...)),
        ];
    }

    private static function isNumber(mixed $value): bool
    {
        return is_bool($value) || is_int($value) || is_float($value) && !is_nan($value);
    }

    private static function expectClose(string $subject, string $noun, float $was, float $is, float $margin): void
    {
        if (abs($was - $is) > $margin || is_finite($was) !== is_finite($is)) {
            throw new ArgumentException(sprintf(
                '%s has changed: with the saved weights, a batch gave %s %.6h, but now %.6h',
                $subject,
                $noun,
                $was,
                $is,
            ));
        }
    }
}

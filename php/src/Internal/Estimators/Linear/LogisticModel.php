<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Estimators\Base\Scaling;
use Talario\Tensor;

/**
 * A logit for each class, as a linear function of the standardised columns.
 *
 * @internal
 */
final class LogisticModel implements Model
{
    /** @param Tensor $weights of shape [width, classes] */
    public function __construct(
        private readonly Scaling $scaling,
        private readonly Tensor $weights,
        private readonly Tensor $biases,
        public readonly int $iterations,
        private readonly ?Rotation $rotation = null,
    ) {}

    /** For a model that was fitted on rotated columns. */
    public function after(?Rotation $rotation): self
    {
        return new self($this->scaling, $this->weights, $this->biases, $this->iterations, $rotation);
    }

    public static function fromSaved(Saved $saved): self
    {
        $parameters = $saved->tensors('parameters');
        if (count($parameters) !== 2) {
            throw new ArgumentException('parameters must be the weights and the biases');
        }
        [$weights, $biases] = $parameters;
        $rotation = $saved->has('rotation') ? Rotation::fromSaved($saved->part('rotation')) : null;
        return new self(
            Scaling::fromSaved($saved->part('scaling')),
            $weights,
            $biases,
            $saved->count('iterations'),
            $rotation,
        );
    }

    #[Override]
    public function toSaved(): array
    {
        return [
            'scaling' => $this->scaling->toSaved(),
            'parameters' => [$this->weights, $this->biases],
            'iterations' => $this->iterations,
            'rotation' => $this->rotation?->toSaved(),
        ];
    }

    #[Override]
    public function outputs(Dataset $rows): Tensor
    {
        return $this->scaling
            ->apply($this->rotation?->apply($rows) ?? $rows)
            ->times($this->weights)
            ->add($this->biases);
    }

    /** @return list<list<float>> for the columns as they were given */
    public function coefficients(): array
    {
        return (
            $this->rotation === null ? $this->unscaled() : array_map($this->rotation->revert(...), $this->unscaled())
        );
    }

    /** @return list<float> for the columns as they were given */
    public function intercepts(): array
    {
        $centres = $this->scaling->centres?->div($this->scaling->scales)->matmul($this->weights);
        /** @var list<float> $intercepts */
        $intercepts = self::contrasts($this->biases->sub($centres ?? 0))->toArray();
        foreach ($this->unscaled() as $class => $coefficients) {
            foreach ($this->scaling->offsets as $position => $offset) {
                $intercepts[$class] -= $coefficients[$position] * $offset;
            }
        }
        return array_values($intercepts);
    }

    /**
     * @param ?list<int> $classes the one to explain in each row
     * @return array{list<float>, list<list<float>>} each row's base, and its contributions by column
     */
    public function explain(Dataset $rows, ?array $classes): array
    {
        [$coefficients, $intercepts, $centres] = [$this->coefficients(), $this->intercepts(), $this->centres()];
        if (count($intercepts) === 1) {
            $coefficients = [array_map(static fn(float $own): float => -$own, $coefficients[0]), $coefficients[0]];
            $intercepts = [-$intercepts[0], $intercepts[0]];
        }
        [$bases, $contributions] = [array_fill(0, count($rows), 0.0), array_fill(0, count($rows), [])];
        foreach (array_unique($classes ?? []) as $class) {
            $own = array_keys($classes ?? [], $class, true);
            $part = Dataset::of($rows->source()->take(Tensor::from($own)));
            $found = Contributions::of($part, $coefficients[$class], $intercepts[$class], $centres);
            $bases = array_replace($bases, array_combine($own, $found[0]));
            $contributions = array_replace($contributions, array_combine($own, $found[1]));
        }
        return [array_values($bases), array_values($contributions)];
    }

    /** @return list<float> the means of the columns as they were given, or zeros if they were not centred */
    private function centres(): array
    {
        /** @var list<float> $centres */
        $centres = ($this->scaling->centres ?? Tensor::zerosLike($this->scaling->scales))->toArray();
        foreach ($this->scaling->offsets as $position => $offset) {
            $centres[$position] += $offset;
        }
        return $this->rotation?->revert(array_values($centres)) ?? array_values($centres);
    }

    /** @return list<list<float>> */
    private function unscaled(): array
    {
        /** @var list<list<float>> */
        return self::contrasts($this->weights->t()->div($this->scaling->scales))->toArray();
    }

    /**
     * Only differences between logits matter. Like scikit-learn, it gives second minus first for two classes, and
     * otherwise centres them.
     */
    private static function contrasts(Tensor $byClass): Tensor
    {
        return count($byClass) === 2 ? $byClass['1:']->sub($byClass[':1']) : $byClass->sub($byClass->mean(0));
    }
}

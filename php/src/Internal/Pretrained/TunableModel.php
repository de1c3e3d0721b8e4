<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Closure;
use Talario\Data\DataLoader;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Support\Check;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Training\History;

/**
 * What the classifiers of texts, tokens and images share: a head with its labels, which fine-tuning may replace.
 *
 * @internal
 * @template M of ClassificationModel
 * @extends PublishedModel<M>
 */
abstract class TunableModel extends PublishedModel
{
    /** @var string The head's part in the family's table of names. */
    protected const HEAD = 'head';

    private const UNTRAINABLE = 'it cannot be trained. Load it without quantize, and quantise the result when you load that';

    private readonly string $headName;

    /** @param M $model */
    protected function __construct(
        Repository $repository,
        Loader $loader,
        ClassificationModel $model,
        protected LabelEncoder $labels,
    ) {
        if ($labels->classes !== []) {
            $model->head = $loader->linear(static::HEAD, $model->features, count($labels->classes));
        }
        $this->headName = $loader->name(static::HEAD);
        parent::__construct($repository, $loader, $model);
    }

    /** @return list<bool|int|float|string> in the order of the model's outputs */
    public function classes(): array
    {
        return $this->labels->classes;
    }

    /**
     * Replaces the head by an untrained one for these classes.
     *
     * @param list<bool|int|float|string> $classes
     */
    public function newHead(array $classes): static
    {
        $labels = LabelEncoder::sorted($classes)->expectSeveral();
        $head = $this->onDevice(fn(): Linear => new Linear($this->model->features, count($labels->classes)));
        $this->repository->edit('config.json', $this->labelSettings($labels));
        [$this->model->head, $this->labels] = [$head, $labels];
        $this->weights = [...$this->weights, ...$head->namedParameters($this->headName)];
        return $this;
    }

    /** Whether training changes only the head. */
    public function freezeBody(bool $frozen = true): static
    {
        $this->model->freezeBody($frozen);
        return $this;
    }

    /** The network, for a `Trainer` of your own. It takes the samples of `dataset()`, and gives logits. */
    public function module(): Module
    {
        $this->expectFloats('module', self::UNTRAINABLE);
        return $this->model;
    }

    /** @return array<string, mixed> the changes to config.json for a head with these labels */
    abstract protected function labelSettings(LabelEncoder $labels): array;

    /**
     * Fine-tunes on data that is prepared already, so that bad data leaves the model as it was.
     *
     * @param LabelEncoder $labels the model's own, or else those of a new head
     * @param array<array-key, string|Closure> $metrics as `Trainer` takes them
     */
    protected function train(
        FineTuning $tuning,
        LabelEncoder $labels,
        Dataset|DataLoader $train,
        Dataset|DataLoader|null $validation,
        array $metrics,
    ): History {
        $this->expectFloats('fineTune', self::UNTRAINABLE);
        Check::atLeast('fineTune', 1, [
            'the samples to train on' => count($train),
            'the samples to validate on' => $validation?->count() ?? 1,
        ]);
        $isHeadNew = $labels !== $this->labels;
        if ($isHeadNew) {
            $this->newHead($labels->classes);
        }
        // A head that is kept is also trained as single-label, whatever it was before.
        $this->repository->edit('config.json', $this->labelSettings($labels));
        return $this->onDevice(fn(): History => $tuning->run($this->model, $train, $validation, $metrics, $isHeadNew));
    }
}

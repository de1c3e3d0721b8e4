<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\LabelConfig;
use Talario\Internal\Pretrained\PublishedClassifier;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\SequenceClassifier;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Pretrained\TextColumns;
use Talario\Tensor;
use Talario\Training\History;

/**
 * Labels texts with a published encoder. A text past the model's limit is truncated.
 *
 * @extends PublishedClassifier<SequenceClassifier>
 */
final class TextClassifier extends PublishedClassifier
{
    private readonly string $architecture;
    private readonly Vocabulary $vocabulary;

    private function __construct(Repository $repository)
    {
        [$family, $config] = [Family::find($repository, TextFamily::CLASSIFIERS), $repository->config()];
        $this->architecture = $family::ARCHITECTURE . 'ForSequenceClassification';
        $this->vocabulary = new Vocabulary($repository);
        $hasHead = $family->hasHead('SequenceClassification');
        $loader = $family->loader();
        $model = new SequenceClassifier($family->spec, $loader, $hasHead);
        $labels = $hasHead
            ? LabelConfig::read($config, 'id2label', $loader->find('head')?->size(0) ?? 1)
            : new LabelEncoder([]);
        parent::__construct($repository, $loader, $model, $labels);
    }

    /**
     * Trains on labelled texts. If they have a class that the model lacks, it first gets a new head for their classes.
     *
     * @param float $lr the learning rate, which decays linearly to 0. A new head gets at least 0.002.
     * @param ?string $column the column of texts, if there are several
     * @param ?int $shards how many parts a batch is cut into, as for `Trainer::fit()`
     */
    public function fineTune(
        Dataset $data,
        int $epochs = 3,
        int $batchSize = 16,
        float $lr = 5e-5,
        bool $freezeBody = false,
        ?Dataset $validation = null,
        ?string $column = null,
        ?int $shards = null,
    ): History {
        $prepare = fn(Dataset $rows, LabelEncoder $labels): Dataset => $this->tokenized($rows, $labels, $column);
        return $this->tune($data, $validation, $prepare, $epochs, $batchSize, $lr, $freezeBody, $shards);
    }

    /** Labelled texts as `module()` takes them, with each label as its position in `classes()`. */
    public function dataset(Dataset $data, ?string $column = null): Dataset
    {
        return $this->tokenized($data, $this->labels, $column);
    }

    #[Override]
    protected static function of(Repository $repository): static
    {
        return new self($repository);
    }

    #[Override]
    protected function run(array $inputs, int $batchSize): Tensor
    {
        $run = fn(array $batch): Tensor => Hooks::call($this->model, $this->tokens($batch));
        return Texts::inBatches($inputs, $batchSize, $run, $this->model->body()->device());
    }

    #[Override]
    protected function labelSettings(LabelEncoder $labels): array
    {
        return LabelConfig::forTransformers($labels, $this->architecture);
    }

    private function tokenized(Dataset $data, LabelEncoder $labels, ?string $column): Dataset
    {
        $column = TaskInputs::column($data, $column);
        $positions = $labels->encode($data);
        $parts = TextColumns::map($data, $column, fn(array $texts): Tensor => $this->tokens($texts)->ids);
        return Dataset::fromTensors(Tokens::padded($parts), $positions);
    }

    /** @param array<array-key, mixed> $texts */
    private function tokens(array $texts): Tokens
    {
        return $this->vocabulary->batch($texts, $this->vocabulary->limit($this->model->body()->spec->maxTokens));
    }
}

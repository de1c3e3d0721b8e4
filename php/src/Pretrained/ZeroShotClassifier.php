<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\FineTuning;
use Talario\Internal\Pretrained\LabelConfig;
use Talario\Internal\Pretrained\PublishedModel;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\Hypotheses;
use Talario\Internal\Pretrained\Text\SequenceClassifier;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Pretrained\TextColumns;
use Talario\Internal\Support\Check;
use Talario\Tensor;
use Talario\Training\History;

/**
 * Labels texts without training. A model of natural language inference judges whether each text implies a hypothesis
 * about each label, such as 'This example is billing.' A text past the model's limit is truncated.
 *
 * @extends PublishedModel<SequenceClassifier>
 */
final class ZeroShotClassifier extends PublishedModel
{
    private const TEMPLATE = 'This example is {}.';

    private readonly Vocabulary $vocabulary;

    /** The model's outputs that say yes and no. */
    private readonly int $entailment;
    private readonly int $contradiction;

    private function __construct(Repository $repository)
    {
        [$family, $config] = [Family::find($repository, TextFamily::CLASSIFIERS), $repository->config()];
        $family->expectHead('SequenceClassification');
        $this->vocabulary = new Vocabulary($repository);
        $loader = $family->loader();
        $outputs = LabelConfig::read($config, 'id2label', $loader->find('head')?->size(0) ?? 1)->expectSeveral();
        $find = static fn(string $pattern): ?int => array_key_first((array) preg_grep($pattern, $outputs->names));
        $this->entailment = $find('/^entail/i') ?? throw $config->unsupported(
            'id2label',
            "zero-shot classification needs the label 'entailment', and it has {$outputs}",
        );
        $this->contradiction = $find('/^contradict/i') ?? ($this->entailment === 0 ? count($outputs) - 1 : 0);
        $model = new SequenceClassifier($family->spec, $loader, hasHead: true);
        $model->head = $loader->linear('head', $family->spec->width, count($outputs));
        parent::__construct($repository, $loader, $model);
    }

    /**
     * @param Dataset|iterable<array-key, string> $texts
     * @param iterable<string> $labels
     * @param string $hypothesisTemplate each label goes in place of its `{}`
     * @param ?string $column a dataset's column of texts, if it has several
     * @return array<array-key, string> each text's likeliest label, under its key
     */
    public function predict(
        Dataset|iterable $texts,
        iterable $labels,
        string $hypothesisTemplate = self::TEMPLATE,
        int $batchSize = 32,
        ?string $column = null,
    ): array {
        $rows = $this->predictProba($texts, $labels, $hypothesisTemplate, false, $batchSize, $column);
        return array_map(static fn(array $row): string => (string) array_key_first($row), $rows);
    }

    /**
     * @param Dataset|iterable<array-key, string> $texts
     * @param iterable<string> $labels
     * @param bool $multiLabel whether each label gets its own probability, as a single label does. If not, they sum to 1.
     * @return array<array-key, array<array-key, float>> under each text's key, the probabilities by label, the likeliest first
     */
    public function predictProba(
        Dataset|iterable $texts,
        iterable $labels,
        string $hypothesisTemplate = self::TEMPLATE,
        bool $multiLabel = false,
        int $batchSize = 32,
        ?string $column = null,
    ): array {
        Check::atLeast('a batch', 1, ['batchSize' => $batchSize]);
        $hypotheses = $this->hypotheses($labels, $hypothesisTemplate);
        $judge = fn(array $texts): array => $this->judge($texts, $hypotheses, $multiLabel, $batchSize);
        // Each text is paired with every label, so the more labels there are, the fewer texts are tokenized at a time.
        $count = max(1, intdiv(TextColumns::ROWS_AT_ONCE, count($hypotheses->labels)));
        $task = static fn(array $some): array => array_merge(...array_map($judge, array_chunk($some, $count, true)));
        return TaskInputs::map($texts, $column, $task);
    }

    /**
     * The accuracy on a labelled dataset.
     *
     * @param ?iterable<string> $labels by default, the dataset's own
     */
    public function score(
        Dataset $data,
        ?iterable $labels = null,
        string $hypothesisTemplate = self::TEMPLATE,
        int $batchSize = 32,
        ?string $column = null,
    ): float {
        TaskInputs::expectLabelled($data);
        $names = array_values(TaskInputs::keyed($labels ?? LabelEncoder::fit($data)->names));
        $predicted = $this->predict($data, $names, $hypothesisTemplate, $batchSize, $column);
        $classes = new LabelEncoder($names);
        $numbers = Tensor::from($classes->positions(array_values($predicted)));
        return Accuracy::of($classes->encode($data, unknown: count($classes)), $numbers);
    }

    /**
     * Trains on labelled texts. The model learns that each implies the hypothesis of its own label, and contradicts that
     * of another. It keeps its head, so it can still be asked about any labels.
     *
     * @param float $lr the learning rate, which decays linearly to 0
     * @param ?int $shards how many parts a batch is cut into, as for `Trainer::fit()`
     */
    public function fineTune(
        Dataset $data,
        int $epochs = 3,
        int $batchSize = 16,
        float $lr = 2e-5,
        bool $freezeBody = false,
        ?Dataset $validation = null,
        ?string $column = null,
        string $hypothesisTemplate = self::TEMPLATE,
        ?int $shards = null,
    ): History {
        $tuning = new FineTuning(count($data), $epochs, $batchSize, $lr, $freezeBody, $shards);
        $labels = LabelEncoder::fit($data)->expectSeveral();
        $hypotheses = $this->hypotheses($labels->names, $hypothesisTemplate);
        $train = $this->pairs($data, $column, $labels, $hypotheses);
        $validation = $validation === null ? null : $this->pairs($validation, $column, $labels, $hypotheses);
        // The weights are saved as float32, whatever they were published as.
        $this->repository->edit('config.json', ['torch_dtype' => null, 'dtype' => null]);
        return $tuning->run($this->model, $train, $validation, ['accuracy'], isHeadNew: false);
    }

    #[Override]
    protected static function of(Repository $repository): static
    {
        return new self($repository);
    }

    /** @param iterable<mixed, mixed> $labels */
    private function hypotheses(iterable $labels, string $template): Hypotheses
    {
        return new Hypotheses($this->vocabulary, $this->model->body()->spec->maxTokens, $labels, $template);
    }

    /**
     * @param array<array-key, mixed> $texts
     * @return list<array<array-key, float>>
     */
    private function judge(array $texts, Hypotheses $hypotheses, bool $multiLabel, int $batchSize): array
    {
        [$pairs, $labels] = [[], $hypotheses->labels];
        foreach (Texts::expect($texts) as $text) {
            foreach (array_keys($labels) as $label) {
                $pairs[] = $hypotheses->pair($text, $label);
            }
        }
        $logits = $this->onDevice(fn(): array => $hypotheses->template->inBatches(
            $pairs,
            $batchSize,
            $this->model->forward(...),
        ));
        $logits = Tensor::stack($logits)->reshape([count($texts), count($labels), -1]);
        [$yes, $no] = [$logits->select(2, $this->entailment), $logits->select(2, $this->contradiction)];
        /** @var list<list<float>> $rows */
        $rows = ($multiLabel || count($labels) === 1 ? $yes->sub($no)->sigmoid() : $yes->softmax(1))->toArray();
        return array_map(static function (array $row) use ($labels): array {
            $byLabel = array_combine($labels, $row);
            arsort($byLabel);
            return $byLabel;
        }, $rows);
    }

    /** Two samples for each row: its text with its own label, and with another. Each label meets the others in turn. */
    private function pairs(Dataset $data, ?string $column, LabelEncoder $labels, Hypotheses $hypotheses): Dataset
    {
        [$numbers, $turns] = [$labels->encode($data), array_fill(0, count($labels), 0)];
        $tokenize = static function (array $texts) use ($numbers, &$turns, $hypotheses): Tensor {
            /** @var array<int, string> $texts */
            /** @var list<int> $own */
            $own = $numbers->narrow(0, (int) array_key_first($texts), count($texts))->toArray();
            $pairs = [];
            foreach (array_values($texts) as $at => $text) {
                $other = ($own[$at] + 1 + ($turns[$own[$at]]++ % (count($turns) - 1))) % count($turns);
                array_push($pairs, $hypotheses->pair($text, $own[$at]), $hypotheses->pair($text, $other));
            }
            $samples = [];
            foreach (array_chunk($pairs, 64) as $batch) {
                /** @var non-empty-list<array{list<int>, list<int>}> $batch */
                $samples[] = $hypotheses->template->batch($batch)->samples();
            }
            return Tokens::padded($samples);
        };
        $samples = Tokens::padded(TextColumns::map($data, TaskInputs::column($data, $column), $tokenize));
        $verdicts = Tensor::from([$this->entailment, $this->contradiction]);
        return Dataset::fromTensors($samples, $verdicts->repeat([count($data)]));
    }
}

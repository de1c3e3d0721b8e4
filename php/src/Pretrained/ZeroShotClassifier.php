<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Inputs;
use Talario\Internal\Pretrained\LabelConfig;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Text\SequenceClassifier;
use Talario\Internal\Pretrained\Text\TextFamily;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * Labels texts without training. A model of natural language inference judges whether each text implies a hypothesis
 * about each label, such as 'This example is billing.' A text past the model's limit is truncated.
 */
final class ZeroShotClassifier
{
    private const TEMPLATE = 'This example is {}.';

    private readonly Vocabulary $vocabulary;
    private readonly SequenceClassifier $model;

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
        $this->model = new SequenceClassifier($family->spec, $loader, hasHead: true);
        $this->model->head = $loader->linear('head', $family->spec->width, count($outputs));
        $this->model->eval();
    }

    /** @param ?string $revision a branch, a tag or a commit on the hub */
    public static function load(string $repoOrFolder, ?string $revision = null): self
    {
        return Repository::load($repoOrFolder, $revision, static fn(Repository $files): self => new self($files));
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
        $hypotheses = $this->hypotheses(Inputs::keyed($labels), $hypothesisTemplate);
        $judge = fn(array $batch): array => $this->judge($batch, $hypotheses, $multiLabel, $batchSize);
        // Each text is paired with every label, so only a batch of them is tokenized at a time.
        $task = static fn(array $some): array => array_merge(...array_map($judge, array_chunk(
            Texts::expect($some),
            max(1, $batchSize),
        )));
        return Inputs::map($texts, $column, $task);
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
        Inputs::expectLabelled($data);
        $names = array_values(Inputs::keyed($labels ?? LabelEncoder::fit($data)->names));
        $predicted = $this->predict($data, $names, $hypothesisTemplate, $batchSize, $column);
        $classes = new LabelEncoder($names);
        $numbers = Tensor::from($classes->positions(array_values($predicted)));
        return Accuracy::of($classes->encode($data, unknown: count($classes)), $numbers);
    }

    /**
     * @param array<array-key, mixed> $labels
     * @return array<array-key, list<int>> the tokens of each label's hypothesis, by label
     */
    private function hypotheses(array $labels, string $template): array
    {
        if (!str_contains($template, '{}')) {
            throw new ArgumentException(
                'the hypothesisTemplate ' . Show::value($template) . ' has no {} for the label',
            );
        }
        Check::atLeast('a zero-shot classifier', 1, ['the number of labels' => count($labels)]);
        [$hypotheses, $room] = [[], $this->room()];
        foreach (Texts::expect($labels, 'label') as $key => $label) {
            $ids = $this->vocabulary->encode(str_replace('{}', $label, $template), false, $room);
            $fault = match (true) {
                trim($label) === '' => 'is empty',
                array_key_exists($label, $hypotheses) => 'repeats an earlier one',
                count($ids) >= $room => "leaves no room for a text in the model's context",
                default => null,
            };
            $hypotheses[$label] = $fault === null ? $ids : throw new ArgumentException("label '{$key}' {$fault}");
        }
        return $hypotheses;
    }

    /**
     * @param list<string> $texts
     * @param array<array-key, list<int>> $hypotheses
     * @return list<array<array-key, float>>
     */
    private function judge(array $texts, array $hypotheses, bool $multiLabel, int $batchSize): array
    {
        [$pairs, $room] = [[], $this->room()];
        foreach ($texts as $text) {
            foreach ($hypotheses as $hypothesis) {
                $pairs[] = [$this->vocabulary->encode($text, false, $room - count($hypothesis)), $hypothesis];
            }
        }
        $logits = $this->vocabulary->template(isPair: true)->inBatches($pairs, $batchSize, $this->model->forward(...));
        $logits = Tensor::stack($logits)->reshape([count($texts), count($hypotheses), -1]);
        [$yes, $no] = [$logits->select(2, $this->entailment), $logits->select(2, $this->contradiction)];
        /** @var list<list<float>> $rows */
        $rows = ($multiLabel || count($hypotheses) === 1 ? $yes->sub($no)->sigmoid() : $yes->softmax(1))->toArray();
        return array_map(static function (array $row) use ($hypotheses): array {
            $byLabel = array_combine(array_keys($hypotheses), $row);
            arsort($byLabel);
            return $byLabel;
        }, $rows);
    }

    /** How many tokens a text and a hypothesis may have together. */
    private function room(): int
    {
        $limit = $this->vocabulary->limit($this->model->body()->spec->maxTokens);
        return $limit - $this->vocabulary->template(isPair: true)->size;
    }
}

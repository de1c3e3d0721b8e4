<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Support\Show;

/**
 * Reads sentence-transformers' files for an embedder or a cross-encoder, in their old and new layouts.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each setting is a branch or two.
 */
final class SentenceConfig
{
    /** What the Transformer module computes for each type of model: its task, its output, and that output's name. */
    private const TASKS = [
        'SentenceTransformer' => ['feature-extraction', 'last_hidden_state', 'token_embeddings'],
        'CrossEncoder' => ['sequence-classification', 'logits', 'scores'],
    ];

    /** The modules that each type starts with. An embedder may then have any of `PROJECTIONS`. */
    private const PIPELINES = ['SentenceTransformer' => ['Transformer', 'Pooling'], 'CrossEncoder' => ['Transformer']];

    private const PROJECTIONS = ['Dense', 'Normalize'];

    /** config_sentence_transformers.json. `Embedder` and `Reranker` read their own keys from it. */
    public readonly Config $model;

    /** The text that goes before each input by default. */
    public readonly string $prompt;

    public readonly bool $lowercase;

    /** @var list<array{string, Config}> The entries of modules.json, each after its class's short name. */
    private array $modules = [];

    private readonly ?int $maxLength;

    /** @param 'SentenceTransformer'|'CrossEncoder' $type */
    public function __construct(
        private readonly Repository $repository,
        string $type,
    ) {
        $listed = $repository->config('modules.json', false)->parts();
        $file = 'config_sentence_transformers.json';
        $model = $listed === [] ? new Config([], $file) : $repository->config($file, false);
        // As in Python, the files apply only if there are modules, and they describe this type of model.
        $described = $model->choice('model_type', self::TASKS, 'SentenceTransformer');
        $applies = $listed !== [] && $described === self::TASKS[$type];
        $this->model = $applies ? $model : new Config([], $file);
        if ($applies) {
            $this->readModules($listed, self::PIPELINES[$type]);
        }
        $name = $this->model->string('default_prompt_name', '');
        $isBuiltIn = in_array($name, ['', 'query', 'document'], true);
        $this->prompt = $this->model->part('prompts')->string($name, $isBuiltIn ? '' : null);

        $transformer = $applies ? $this->transformerConfig() : new Config([], 'sentence_bert_config.json');
        [$task, $output, $outputName] = self::TASKS[$type];
        $transformer->expect([
            'transformer_task' => $task,
            'modality_config' => ['text' => ['method' => 'forward', 'method_output_name' => $output]],
            'module_output_name' => $outputName,
            'tokenizer_name_or_path' => null,
        ]);
        $this->lowercase = $transformer->flag('do_lower_case');
        $this->maxLength = self::maxLength($transformer);
        $transformer->refuseOthers(['backend', 'unpad_inputs']);
    }

    /** The most tokens that an input keeps, given how many the model has room for. */
    public function limit(Vocabulary $vocabulary, int $room): int
    {
        return min($room, $this->maxLength ?? $vocabulary->limit($room));
    }

    /** A repository without modules takes the mean of the tokens. */
    public function pooling(): Pooling
    {
        $path = ($this->modules[1][1] ?? null)?->string('path');
        return new Pooling(
            $path === null ? new Config([], 'the pooling') : $this->repository->config("{$path}/config.json"),
        );
    }

    /** @param int $width that of the pooling's result */
    public function projection(int $width): Projection
    {
        return new Projection($this->repository, array_slice($this->modules, 2), $width);
    }

    /**
     * @param list<Config> $listed
     * @param list<string> $start
     */
    private function readModules(array $listed, array $start): void
    {
        foreach ($listed as $module) {
            $type = $module->string('type');
            $name = str_starts_with($type, 'sentence_transformers.') ? basename(strtr($type, '.', '/')) : $type;
            $this->modules[] = [$name, $module];
        }
        [$names, $further] = [
            array_column($this->modules, 0),
            in_array('Pooling', $start, true) ? self::PROJECTIONS : [],
        ];
        if (
            array_slice($names, 0, count($start)) !== $start
            || array_diff(array_slice($names, count($start)), $further) !== []
        ) {
            $supported = Show::value($start) . ($further === [] ? '' : ', and then any of ' . Show::value($further));
            throw new FileException(
                'the modules ' . Show::value($names) . " in modules.json are not supported; they may be {$supported}",
            );
        }
        $listed[0]->expect(['path' => '']);
    }

    private function transformerConfig(): Config
    {
        // Early versions named the file after the architecture.
        $older = "sentence_{$this->repository->config()->string('model_type')}_config.json";
        $usual = 'sentence_bert_config.json';
        return $this->repository->config($this->repository->text($usual) === null ? $older : $usual, false);
    }

    private static function maxLength(Config $transformer): ?int
    {
        $length = $transformer->optionalSize('max_seq_length');
        $processing = $transformer->part('processing_kwargs');
        foreach ([$processing->part('text'), $processing->part('common')] as $arguments) {
            $length = $arguments->optionalSize('max_length') ?? $length;
            $truncation = $arguments->raw('truncation') === true ? true : 'longest_first';
            $arguments->expect(['add_special_tokens' => true, 'truncation' => $truncation]);
            $arguments->refuseOthers(['pad_to_multiple_of', 'padding', 'return_tensors']);
        }
        $processing->refuseOthers(['audio', 'image', 'video']);
        return $length;
    }
}

<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\SafeTensorsIO;
use Talario\Tensor;

/** Writes a chat model that gives one fixed reply. Its blocks do nothing, so each token depends only on the last. */
final class Reciter
{
    private const MODEL = __DIR__ . '/../fixtures/chat/model';

    /**
     * @param list<string> $pieces the reply's tokens, which all differ
     * @param string $opening what the template puts before a reply that may reason. As Qwen 3's, it otherwise closes the block.
     * @param list<string> $other another reply, after the token that begins it
     */
    public static function write(string $dir, array $pieces, string $opening = '', array $other = []): string
    {
        $read = static fn(string $file) => json_decode(file_get_contents(self::MODEL . "/{$file}.json"));
        [$tokenizer, $settings, $config] = [$read('tokenizer'), $read('tokenizer_config'), $read('config')];
        $ids = array_column($tokenizer->added_tokens, 'id', 'content') + (array) $tokenizer->model->vocab;
        foreach (array_diff(array_unique(['<think>', '</think>', ...$pieces, ...$other]), array_keys($ids)) as $piece) {
            $ids[$piece] = max($ids) + 1;
            $tokenizer->added_tokens[] =
                ['id' => $ids[$piece], 'content' => $piece] + (array) $tokenizer->added_tokens[2];
        }
        $settings->chat_template .= "{% if enable_thinking is false %}<think></think>{% else %}{$opening}{% endif %}";
        $config->vocab_size = max($ids) + 1;

        $weights = array_map(Tensor::zerosLike(...), SafeTensorsIO::load(self::MODEL . '/model.safetensors', 'cpu'));
        [$input, $output] = [Tensor::zeros([$config->vocab_size, 32]), Tensor::zeros([$config->vocab_size, 32])];
        $input[':, 0'] = 1.0;
        foreach ([...$pieces, '<|im_end|>', ...$other, '<|im_end|>'] as $at => $piece) {
            $output["{$ids[$piece]}, {$at}"] = 100.0;
            $input[$ids[$piece]] = Tensor::eye(32)[$at + 1];
        }
        $own = [
            'model.embed_tokens.weight' => $input,
            'lm_head.weight' => $output,
            'model.norm.weight' => Tensor::ones([32]),
        ];

        is_dir($dir) || mkdir($dir, recursive: true);
        SafeTensorsIO::save("{$dir}/model.safetensors", $own + $weights);
        foreach (['tokenizer' => $tokenizer, 'tokenizer_config' => $settings, 'config' => $config] as $file => $value) {
            file_put_contents("{$dir}/{$file}.json", json_encode($value));
        }
        return $dir;
    }
}
